"""Carries out a plan's search: its thing, in the setting and the company that it names."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from torch import Tensor

from frameblend_ros.questions.finder import Finder
from frameblend_ros.questions.found import Found
from frameblend_ros.questions.naming import Thing
from frameblend_ros.questions.phrasing import the
from frameblend_ros.questions.plan import Kind, Plan
from frameblend_ros.questions.scope import Scope
from frameblend_ros.records import Verdict

FITTING_MATCH = -4.0  # the scene index's logit at which a frame fits a whole question
FITTING_FRAMES = 3
# Confidences.
NEAR_MISS = 0.35
FAINT = 0.1
NO_TRACE = 0.02

Matcher = Callable[[np.ndarray], Tensor]  # how well keyframes fit the whole question


def search(finder: Finder, plan: Plan, thing: Thing, scope: Scope, matcher: Matcher) -> Found:
    found = finder.find(thing, scope.frames)
    found = found.inside(scope.place, finder.mission.ground) if scope.place else found
    found = found.only(plan.ordinal)
    for other in plan.others:
        if (found.verdict is Verdict.SEEN) != plan.either:
            its = finder.find(other, scope.frames)
            found = its if (its.verdict is Verdict.SEEN) == plan.either else found
    situated = plan.kind is Kind.DESCRIBE or (plan.kind is Kind.COUNT and not plan.passing)
    if situated and not plan.ordinal and len(found.searched):
        found = _in_its_setting(finder, plan, thing, found, scope, matcher)
    if plan.part and found.verdict is Verdict.SEEN:
        found = _with_its_part(finder, plan.part, found, scope)
    return scope.qualify(found, plan.present)


def _in_its_setting(
    finder: Finder, plan: Plan, thing: Thing, found: Found, scope: Scope, matcher: Matcher
) -> Found:
    """A cup "by the sink" is the one in the frames that fit all the words, however faint."""
    # The memory holds the sampled frames, and several of them describe better than one glance.
    held = finder.mission.remembered(found.searched)
    keyframes = held if len(held) else found.searched
    matches = matcher(keyframes)
    fitting = keyframes[matches.topk(min(FITTING_FRAMES, len(keyframes))).indices.numpy()]
    seen = found.verdict is Verdict.SEEN
    if there := [view for view in found.views if seen and view.entry.keyframe == fitting[0]]:
        return replace(found, fitting=there[0]) if plan.has_setting else found
    doubtful = plan.has_setting or (not seen and found.confidence >= NEAR_MISS)
    if not doubtful or matches.max() < FITTING_MATCH:
        return found
    near = finder.find(thing, scope.frames, among=fitting)
    if near.confidence >= FAINT:
        return found.with_runs(near.runs)
    if plan.sought and not seen:  # what is asked for may be plain where its surroundings are not
        near = finder.find(plan.sought, scope.frames, among=fitting)
    return found.with_runs(near.runs) if near.verdict is Verdict.SEEN else found


def _with_its_part(finder: Finder, part: Thing, found: Found, scope: Scope) -> Found:
    """A man in view does not vouch for "the man's hat". Parts are faint, so a trace will do."""
    keyframes = np.array([view.entry.keyframe for view in found.views])
    its = finder.find(part, scope.frames, among=keyframes)
    if its.confidence < NO_TRACE:
        return replace(its, searched=found.searched)
    if its.confidence < FAINT:
        return replace(
            found.doubted(f"I could not pick out {the(its.name)}"), worth_describing=True
        )
    return found
