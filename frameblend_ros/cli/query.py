"""`frameblend query`: asks a running node."""

import argparse
import sys
from functools import partial

from frameblend_ros.cli.options import add_questions, positive
from frameblend_ros.cli.printing import print_answer, print_as_it_comes
from frameblend_ros.records import Question, Status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_questions(parser)
    add = parser.add_argument
    add("--max-tokens", type=int, default=0, metavar="N", help="Default: the node's setting")
    add("--node", default="frameblend", help="Its name, such as /robot1/frameblend")
    add("--wait", type=positive, default=10.0, metavar="S", help="For the node (default: 10)")
    add("--timeout", type=positive, default=300.0, metavar="S", help="For a reply (default: 300)")


def run(arguments: argparse.Namespace) -> int:
    """Return 1 if any question got no answer."""
    from frameblend_ros.ros.client import Client  # --help needs no ROS

    questions = [
        Question(text, arguments.since, arguments.until, arguments.max_tokens).checked()
        for text in arguments.questions
    ]
    unanswered = 0
    with Client(arguments.node, arguments.wait, arguments.timeout) as client:
        for question in questions:
            if sys.stdout.isatty() and not arguments.json:
                answer = print_as_it_comes(question.text, partial(client.ask, question))
            else:
                answer = client.ask(question)
                print_answer(answer, arguments.json)
            unanswered += answer.status != Status.OK
    return 1 if unanswered else 0
