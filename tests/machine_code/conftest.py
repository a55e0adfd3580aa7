import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ARCHITECTURES = ["sm_80", "sm_90", "sm_120"]

# Kernels with each fault that the tests look for.
FAULTY = """
extern "C" __global__ void faulty(float* data, int index) {
  float local[64];
  for (int i = 0; i < index; ++i) local[i] = data[i];
  atomicAdd(data, local[index / 2]);
}

extern "C" __global__ void multiply_then_add(float* data) { data[0] = data[1] * data[2] + data[3]; }

template <bool before, bool after>
__device__ void draw_ticket(float* data, unsigned* tickets) {
  __shared__ bool is_last;
  data[blockIdx.x] = 1;
  if (before) __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    is_last = atomicInc(tickets, gridDim.x - 1) == gridDim.x - 1;
    if (after) __threadfence();
  }
  __syncthreads();
  if (is_last) data[gridDim.x] = data[threadIdx.x];
}
extern "C" __global__ void no_fence_before(float* data, unsigned* tickets) {
  draw_ticket<false, true>(data, tickets);
}
extern "C" __global__ void no_fence_after(float* data, unsigned* tickets) {
  draw_ticket<true, false>(data, tickets);
}
"""


def missing(what):
    (pytest.fail if "CI" in os.environ else pytest.skip)(f"{what} is missing")


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def resources_in(report):
    units = {"REG": "registers", "STACK": "bytes stack frame", "SHARED": "bytes smem"}
    return {key: sum(map(int, re.findall(rf"(\d+) {unit}", report))) for key, unit in units.items()}


@pytest.fixture(scope="session")
def compile_commands():
    path = Path(os.environ.get("CUGAT_BUILD", ROOT / "build")) / "compile_commands.json"
    if not path.exists():
        missing(path)
    return json.loads(path.read_text())


@pytest.fixture(scope="session")
def nvdisasm():
    """The toolkit's, or that of NVIDIA's wheel."""
    wheels = [str(folder) for path in sys.path for folder in Path(path).glob("nvidia/*/bin")]
    found = shutil.which("nvdisasm", path=os.pathsep.join([*wheels, os.environ["PATH"]]))
    return found or missing("nvdisasm")


@pytest.fixture(scope="session")
def listings(compile_commands, nvdisasm, tmp_path_factory):
    """{architecture: (kernels, resources)}, from the build's own compiler and flags."""
    ours = [
        path
        for path in sorted(ROOT.glob("kernels/cuda/*/*.cu"))
        if not re.search(r"thrust\.cuh|<cub/", path.read_text())
    ]
    commands = [
        entry["command"]
        for entry in compile_commands
        if entry["file"].endswith(".cu") and "/cugat_cuda_objects.dir/" in entry["command"]
    ]
    if not commands:
        missing("a build with nvcc")
    words = shlex.split(commands[0])
    nvcc = next(word for word in words if Path(word).name == "nvcc")
    flags = [word for word in words if re.match(r"-(std|O|D|ftz|fmad|-ex|ccbin)", word)]

    # One file for all kernels, so that the headers are parsed once.
    source = tmp_path_factory.mktemp("machine_code") / "all.cu"
    source.write_text("".join(f'#include "{path}"\n' for path in ours) + FAULTY)

    def disassemble(architecture):
        cubin = source.with_name(f"{architecture}.cubin")
        includes = [f"-I{ROOT}", f"-I{ROOT / 'include'}"]
        target = [f"-arch={architecture}", "-cubin", "--resource-usage"]
        usage = subprocess.run(
            [nvcc, *flags, *includes, *target, source, "-o", cubin],
            check=True,
            stderr=subprocess.PIPE,
            text=True,
        ).stderr
        listing = output_of(nvdisasm, "--print-code", "--no-dataflow", cubin)
        parts = re.split(r"^\.text\.(\w+):$", listing, flags=re.MULTILINE)
        names = output_of("c++filt", *parts[1::2])
        names = re.sub(r"cugat::(cuda::)?|\(anonymous namespace\)::", "", names).splitlines()
        opcode = re.compile(r"/\*[0-9a-f]{4,}\*/\s+(?:@\S+\s+)?([A-Z][\w.]*)")
        reports = dict(re.findall(r"Function properties for (\w+)\n(.*\n.*)", usage))
        return (
            dict(zip(names, map(opcode.findall, parts[2::2]), strict=True)),
            {
                name: resources_in(reports[key])
                for name, key in zip(names, parts[1::2], strict=True)
            },
        )

    known = output_of(nvcc, "--list-gpu-code").split()
    wanted = [architecture for architecture in ARCHITECTURES if architecture in known]
    with ThreadPoolExecutor() as pool:
        return dict(zip(wanted, pool.map(disassemble, wanted), strict=True))


@pytest.fixture(params=ARCHITECTURES)
def architecture(request, listings):
    if request.param not in listings:
        pytest.skip(f"this toolkit is older than {request.param}")
    return request.param


@pytest.fixture
def kernels(architecture, listings):
    """{kernel: [opcode]}"""
    return listings[architecture][0]


@pytest.fixture
def resources(architecture, listings):
    """{kernel: {"REG", "STACK" or "SHARED": amount}}"""
    return listings[architecture][1]
