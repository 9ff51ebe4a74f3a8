"""Importing this gives PyTorch the device "polyop", torch.polyop, and a backend of torch.compile.

model, x = model.to("polyop"), x.to("polyop")
"""

from . import registration

registration.register()
