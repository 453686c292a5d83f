"""The `frameblend` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import importlib
import logging
import sys

from frameblend_ros.errors import as_user_error

COMMANDS = {
    "ask": "Ask about a bag, a video file or a saved mission",
    "find": "List when things were seen, in a recording or by a running node",
    "watch": "Print the alerts that a node would have raised over a recording",
    "report": "Write a shift report as one HTML file, or its sightings as CSV",
    "mcp": "Serve a node or a recording to an agent, by the Model Context Protocol",
    "forget": "Erase a span of a mission for good",
    "eval": "Score the answers to a question file",
    "play": "Publish a recording as a camera topic",
    "query": "Ask a running node",
    "console": "Open a web page for asking a node or a recording, and seeing the evidence",
    "demo": "Start a node, play a short mission to it and ask about it",
    "download": "Fetch the models that a configuration needs, before going offline",
    "bench": "Time this machine, beside plain transformers",
}


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="frameblend", description="A robot's visual memory.")
    subparsers = parser.add_subparsers(dest="command", required=True)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("frameblend_ros").setLevel(logging.INFO)
    try:
        for name, summary in COMMANDS.items():
            subparser = subparsers.add_parser(name, help=summary, description=summary)
            # Only the chosen command is imported: the others may need ROS or torch.
            if argv[:1] == [name]:
                command = importlib.import_module(f"frameblend_ros.cli.{name}")
                command.add_arguments(subparser)
        arguments = parser.parse_args(argv)
        return command.run(arguments)
    except Exception as error:
        if not (refusal := as_user_error(error)):
            raise
        print(f"frameblend: {refusal}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
