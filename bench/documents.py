"""The results as files."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from bench.results import GroupResult, Outcome, Results, Spread, verdict_on

JSON_VERSION = 1
LOSSES_NAMED = 15


def _group_to_json(result: GroupResult) -> dict[str, object]:
    means = {peer: result.mean(peer) for peer in result.group.peers}
    return {
        "name": result.group.name,
        "geometric_means": {peer: mean and asdict(mean) for peer, mean in means.items()},
        "cases": {name: asdict(case) for name, case in result.cases.items()},
    }


def to_json(results: Results) -> str:
    document = {
        "version": JSON_VERSION,
        "setup": results.setup,
        "targets": [{**asdict(it), "verdict": it.verdict} for it in results.outcomes()],
        "figures": [{**asdict(it), "verdict": verdict_on(it)} for it in results.figures()],
        "groups": [_group_to_json(result) for result in results.groups],
    }
    return json.dumps(document, indent=2) + "\n"


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Empty if there are no rows."""
    lines = ["| " + " | ".join(str(cell or "") for cell in row) + " |" for row in rows]
    head = ["| " + " | ".join(heading) + " |", "|---" * len(heading) + "|"]
    return "\n".join(head + lines) if lines else ""


def _target_row(outcome: Outcome) -> Sequence[object]:
    target, worst = outcome.target, outcome.worst
    named = f"{worst[0].median:.2f}, `{worst[1]}`" if worst and outcome.total > 1 else ""
    return target.name, target.peer, outcome.mean, target, outcome.verdict, named


def to_markdown(results: Results, command: str) -> str:
    """The tables of docs/performance.md."""
    losses = results.losses()
    count = sum(len(result.cases) for result in results.groups)
    parts = [
        _table(["command", f"`{command}`"], results.setup.items()),
        _table(
            ["float32", "peer", "speed over the peer's", "target", "verdict", "worst"],
            map(_target_row, results.outcomes()),
        ),
        _table(
            ["less is better", "measured", "at most", "verdict", "note"],
            (
                (
                    it.name,
                    f"{Spread.of(it.rounds) or '-'} {it.unit}",
                    it.at_most,
                    verdict_on(it),
                    it.note,
                )
                for it in results.figures()
            ),
        ),
        _table(
            [
                f"the worst of {len(losses)} losses in {count} cases",
                "peer",
                "speed over the peer's",
            ],
            ((f"`{name}`", peer, ratio) for ratio, name, peer in losses[:LOSSES_NAMED]),
        ),
        _table(["failed", "case", "reason"], results.failures()),
        _table(
            ["group", "cases", "peer", "geometric mean"],
            (
                (f"`{result.group.name}`", len(result.cases), peer, mean)
                for result in results.groups
                for peer in result.group.peers
                if (mean := result.mean(peer))
            ),
        ),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
