"""A fresh environment outside the checkout, and pip with no network."""

import os
import re
import subprocess
import sysconfig
import venv
from pathlib import Path

NO_TOOLKIT = b"this build was made without the CUDA toolkit"
USE = """
import cugat, torch
from cugat._ops import _native
values = torch.tensor([1.0, 2.0, 4.0]).view(3, 1, 1).requires_grad_()
graph, scores = cugat.Graph(torch.tensor([[0, 0, 1], [1, 2, 2]]), 3), torch.zeros(3, 1)
output = cugat.gat_attention(graph, values, scores, scores)
output.sum().backward()
print(cugat.__file__, output.flatten().tolist(), values.grad.flatten().tolist(), sep="\\n")
print(_native.library._name)
"""


class Environment:
    """It sees the tests' own Python packages, torch among them, after its own."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder = folder
        self.python, self.command = folder / "bin/python", folder / "bin/cugat"
        (self.site,) = folder.glob("lib/python*/site-packages")
        self.borrowed = Path(sysconfig.get_path("platlib")).resolve()
        (self.site / "borrowed.pth").write_text(f"{self.borrowed}\n")

    def install(self, *arguments, **defines):
        settings = [f"--config-settings=cmake.define.{key}={on}" for key, on in defines.items()]
        offline = ["--no-index", "--no-build-isolation", "--no-cache-dir"]
        command = [self.python, "-m", "pip", "install", *offline, *settings, *arguments]
        variables = os.environ | {"PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        variables.pop("PYTHONPATH", None)
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    def run(self, *command):
        """With no compiler, toolkit or search path, and no GPU."""
        variables = {"PATH": str(self.folder / "bin"), "CUDA_VISIBLE_DEVICES": ""}
        return subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True
        )

    def use_the_layers(self):
        """Returns the bytes of their native library."""
        used = self.run(self.python, "-c", USE)
        package = self.site / "cugat"
        library = package / "libcugat_binding.so"
        expected = [f"{package}/__init__.py", "[0.0, 1.0, 1.5]", "[1.5, 0.5, 0.0]", str(library)]
        assert used.stdout.splitlines() == expected, used.stderr
        dynamic = subprocess.check_output(["readelf", "--dynamic", library], text=True)
        for needed in re.findall(r"NEEDED.*\[(.*)\]", dynamic):
            assert re.match(r"ld-linux|lib(c|m|dl|rt|pthread|gcc_s|gomp)\.so", needed)
        return library.read_bytes()
