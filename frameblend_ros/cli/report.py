"""`frameblend report`: writes what a shift saw, as one HTML file or as CSV."""

import argparse
from pathlib import Path

from frameblend_ros.cli.opening import opened_source
from frameblend_ros.cli.options import LOOKING, add_bounds, add_settings
from frameblend_ros.errors import UserError
from frameblend_ros.records import Lookup
from frameblend_ros.report.page import render_page
from frameblend_ros.report.shift import find_all, gather
from frameblend_ros.report.spreadsheet import render_csv
from frameblend_ros.store.log import replace_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (RECORDING | --node NAME) [THING ...] --out FILE [options]"
    add = parser.add_argument
    add("names", nargs="*", metavar="THING", help="Each in its own quotes, after the recording")
    add("--node", metavar="NAME", help="Report on this running node, in place of a recording")
    add("--out", type=Path, required=True, metavar="FILE", help="Ending in .html, or in .csv")
    add_bounds(parser, "Report")
    add_settings(parser, LOOKING)


def run(arguments: argparse.Namespace) -> int:
    if not (arguments.node or arguments.names):
        raise UserError("Name a recording, or give --node.")
    recording = None if arguments.node else Path(arguments.names[0])
    things = arguments.names[bool(recording) :]
    out = arguments.out
    as_csv = out.suffix.lower() == ".csv"
    if out.suffix.lower() not in (".html", ".htm", ".csv") or not out.parent.is_dir():
        raise UserError(
            f"--out must name a .html or a .csv file in a folder that exists, not {out}."
        )
    if as_csv and not things:
        raise UserError("Name the things whose sightings the CSV file should list.")
    lookups = [Lookup(thing, arguments.since, arguments.until) for thing in things]
    if fault := next(filter(None, map(Lookup.fault, lookups)), ""):
        raise UserError(fault)
    with opened_source(recording, arguments) as source:
        source.wait_until_ready()
        if as_csv:
            data = render_csv(find_all(source, lookups))
        else:
            data = render_page(gather(source, things, arguments.since, arguments.until)).encode()
    try:
        replace_file(out, [data])
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}.") from error
    print(out)
    return 0
