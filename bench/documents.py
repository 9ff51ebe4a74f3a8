"""The results as files."""

import json
from dataclasses import asdict

from bench.results import GroupResult, Results

JSON_VERSION = 1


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
        "groups": [_group_to_json(result) for result in results.groups],
    }
    return json.dumps(document, indent=2) + "\n"
