"""DistributedDataParallel over Gloo, in two processes."""

import json
import subprocess
import sys

import pytest
import torch

PROGRAM = """
import json, sys, torch, polyop.torch
from torch import distributed, nn

rank, ranks, device, store, options = *map(int, sys.argv[1:3]), *sys.argv[3:]
if device != "cpu":
    torch.polyop.set_device(device)
    device = "polyop"
torch.manual_seed(0)
x, y = torch.randn(8, 6), torch.randint(3, (8,))
torch.manual_seed(rank)  # the first's weights are sent to the others
model = nn.Sequential(nn.Linear(6, 16), nn.LayerNorm(16), nn.GELU(), nn.Linear(16, 3)).to(device)
model.register_buffer("unused", torch.rand(3, device=device))
distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=ranks)
model = nn.parallel.DistributedDataParallel(model, **json.loads(options))
optimizer, losses = torch.optim.AdamW(model.parameters(), 0.05), []
for _ in range(4):
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(x[rank::ranks].to(device)), y[rank::ranks].to(device))
    loss.backward()
    optimizer.step()
    distributed.all_reduce(total := loss.detach())
    losses.append(total.item() / ranks)
distributed.barrier()
distributed.destroy_process_group()
print(json.dumps(losses))
"""


def losses_of(devices, store, options):
    def start(rank, device):
        words = [str(rank), str(len(devices)), device, store, json.dumps(options)]
        return subprocess.Popen([sys.executable, "-c", PROGRAM, *words], stdout=subprocess.PIPE)

    processes = [start(*it) for it in enumerate(devices)]
    try:
        printed = [it.communicate(timeout=300)[0] for it in processes]
    finally:
        for process in processes:
            process.kill()
    assert [it.returncode for it in processes] == [0] * len(devices)
    return torch.tensor([json.loads(it.splitlines()[-1]) for it in printed])


@pytest.mark.parametrize(
    "options", [{}, {"gradient_as_bucket_view": True, "find_unused_parameters": True}]
)
def test_two_processes_give_the_losses_of_one(tmp_path, monkeypatch, options):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    expected = losses_of(["cpu"], tmp_path / "one", {})
    got = losses_of(["polyop:0", "polyop:1"], tmp_path / "two", options)
    torch.testing.assert_close(got, expected.expand(2, -1), rtol=1e-4, atol=0)
