"""What the compilers made of the kernels. It needs no GPU."""

import re
import shlex
import subprocess
from pathlib import Path

LOADS_IN_FLIGHT = 4
TICKET = r"ATOM(?!S\.POPC).*\.INC"  # ATOMS.POPC.INC adds 1 in shared memory.


def kernels_with(kernels, pattern):
    return [name for name, code in kernels.items() if any(re.match(pattern, op) for op in code)]


def wide_fused_kernels(kernels):
    pattern = r"_models?<ReduceRows<(AttendRow|GatherSource)<Access<\w+, [48]>"
    found = {name: code for name, code in kernels.items() if re.search(pattern, name)}
    assert len(found) == (3 + 1) * (4 + 2)  # Precisions and many models; forward and backward.
    return found


def wide_dynamic_kernels(kernels):
    pattern = r"_models?<ReduceRows<(AttendDynamicRow|GatherDynamic)<Access<\w+, [48]>"
    found = {name: code for name, code in kernels.items() if re.search(pattern, name)}
    assert len(found) == (3 * 2 + 1) * 2 * 3  # Precisions, plain or not, and many; scorings; walks.
    return found


def longest_run_of_wide_loads(code):
    """Loads with no arithmetic between them, which are so in flight together."""
    steps = "".join(
        "L" if re.match(r"LDG.*\.128", op) else " " if re.match(r"F(ADD|MUL|FMA)", op) else ""
        for op in code
    )
    return max(map(len, steps.split()), default=0)


def test_no_spills_or_local_memory(kernels):
    """A tighter bound may trade a few spills for occupancy: autotune times whether that pays."""
    spilling = kernels_with(kernels, r"LDL|STL")
    assert [name for name in spilling if "TightRegisters" not in name] == ["faulty"]


def test_every_shuffle_has_a_constant_mask(kernels):
    assert kernels_with(kernels, r"MATCH") == []


def test_the_only_atomics_draw_a_ticket_claim_a_slot_or_count(kernels):
    others = rf"(?!{TICKET})(ATOM|REDG?\.)"
    kinds = {
        "ClaimSlots": r"\.(CAS|MIN)\.",
        "SampleEdges": r"\.MIN\.",
        "SampleClusters": r"\.MIN\.",
        "JoinClusters": r"\.ADD\.(?!B?F)",  # Of integers.
        "pick_best": r"ATOMS\.(ADD|POPC)",
    }
    allowed = {name: kind for part, kind in kinds.items() for name in kernels if part in name}
    assert len(allowed) == len(kinds)
    assert set(kernels_with(kernels, others)) == {"faulty", *allowed}
    for name, kind in allowed.items():
        assert all(re.search(kind, op) for op in kernels[name] if re.match(others, op)), name


def test_the_compiler_fuses_no_multiply_add_by_itself(kernels):
    """So the source alone decides the rounding, and a kernel's two forms give the same bits."""
    steps = [op[:4] for op in kernels["multiply_then_add"] if re.match("F(MUL|ADD|FMA)", op)]
    assert steps == ["FMUL", "FADD"]


def is_fenced(code):
    """Whether each ticket is drawn as: fence, barrier, ticket, fence, barrier.

    The first fence publishes the block's results before its ticket. The second keeps the last
    block from reading the others' results too early. The emulated device passes without them.
    """
    letters = {r"MEMBAR\.\w+\.(GPU|SYS)": "F", r"BAR\.": "B", TICKET: "T", r"STG": "S"}
    steps = "".join(mark for op in code for kind, mark in letters.items() if re.match(kind, op))
    return steps.count("T") == len(re.findall("FB+TF+B", steps))


def test_each_ticket_is_drawn_between_two_fences(kernels):
    drawing, planted = set(kernels_with(kernels, TICKET)), {"no_fence_before", "no_fence_after"}
    assert drawing > planted
    assert {name for name in drawing if not is_fenced(kernels[name])} == planted


def test_fused_kernels_store_16_bytes(kernels):
    fused = wide_fused_kernels(kernels) | wide_dynamic_kernels(kernels)
    assert kernels_with(fused, r"STG.*\.128") == list(fused)


def test_fused_kernels_issue_a_batch_of_16_byte_loads_before_using_any(kernels):
    for name, code in wide_fused_kernels(kernels).items():
        loads = LOADS_IN_FLIGHT * (2 if "GatherSource" in name else 1)
        assert longest_run_of_wide_loads(code) >= loads, name
    for name, code in wide_dynamic_kernels(kernels).items():
        # gatv2 gathers a source's one array, so with half a batch it has half the loads.
        halved = re.search(r"Row<Access<\w+, 8>, \(Scoring\)0|4>, \(Scoring\)0, true", name)
        assert longest_run_of_wide_loads(code) >= LOADS_IN_FLIGHT // (2 if halved else 1), name


def test_a_weights_gradient_loads_several_rows_before_using_any(kernels):
    found = [code for name, code in kernels.items() if "<WeightGradient," in name]
    assert len(found) == 2 * 2  # Either products, for one model and for many.
    assert min(map(longest_run_of_wide_loads, found)) >= 2 * LOADS_IN_FLIGHT


def named(kernels, part):
    return [name for name in kernels if part in name]


def test_no_kernel_touches_memory_before_it_waits_for_the_one_before(kernels, architecture):
    ours = named(kernels, "(bool, ")
    assert len(ours) > 300
    if architecture == "sm_80":
        assert kernels_with(kernels, "ACQBULK|PREEXIT") == []
        return
    for name in ours:
        memory = r"ACQBULK|PREEXIT|LDG|STG|LD\b|ST\b|ATOM|REDG?\.|CCTL"
        steps = [op for op in kernels[name] if re.match(memory, op)]
        assert steps[:2] == ["ACQBULK", "PREEXIT"], name


def test_async_gathers_copy_two_batches_and_wait_before_they_read(kernels):
    variants = named(kernels, "AsyncGathers")
    assert len(variants) == 2 * 3 * 2  # Precisions; walks; tight or not.
    assert kernels_with(kernels, "LDGSTS") == variants
    letters = {r"LDGSTS.*\.128": "C", "LDGDEPBAR": "G", r"DEPBAR\.LE": "W", r"LDS\.128": "R"}
    for name in variants:
        code = kernels[name]
        steps = "".join(mark for op in code for kind, mark in letters.items() if re.match(kind, op))
        assert steps.startswith("CCCCGCCCCGWRRRR"), name


def test_fused_kernels_can_stream_their_stores_and_prefetch(kernels):
    fused = wide_fused_kernels(kernels)
    assert kernels_with(fused, r"STG\.E\.EF\.128") == list(fused)
    assert kernels_with(fused, r"CCTL\.E\.PF2") == list(fused)


def test_one_kernel_marks_hubs_and_takes_the_marks_back(kernels):
    (marks,) = named(kernels, "MarkHubs")
    assert kernels_with(kernels, r"CCTL\.E\.PML2") == [marks]
    assert kernels_with(kernels, r"CCTL\.E\.DML2") == [marks]


def test_only_tensor_tiles_use_the_tensor_cores(kernels):
    variants = named(kernels, "TensorProducts")
    assert len(variants) == 2 * 2  # Forward and backward, for one model and for many.
    assert kernels_with(kernels, "HMMA") == variants
    assert kernels_with(kernels, r"HMMA\.1688\.F32\.TF32") == variants
    assert kernels_with(kernels, r"HMMA\.16816\.F32\.BF16") == variants


def test_tight_registers_fit_one_more_block(resources):
    variants = named(resources, "TightRegisters")
    assert len(variants) == 2 * 3 * 2
    for name in variants:
        light = re.search(r"AttendRow<Access<float", name)
        assert resources[name]["REG"] <= (64 if light else 80), name
        assert resources[name]["STACK"] <= 96, name


def test_a_t4_fits_two_blocks_of_a_dense_backward_pass(resources):
    found = named(resources, "<WeightGradient,")
    assert found
    assert max(resources[name]["SHARED"] for name in found) <= 32 << 10


def cpu_symbols(compile_commands):
    builds = [entry for entry in compile_commands if "-DCUGAT_ISA=" in entry["command"]]
    assert builds
    for entry in builds:
        words = shlex.split(entry["command"])
        isa = re.search(r"-DCUGAT_ISA=(\w+)", entry["command"])[1]
        path = Path(entry["directory"]) / words[words.index("-o") + 1]
        yield isa, subprocess.check_output(["nm", "--demangle", path], text=True)


def test_cpu_instruction_sets_share_no_function(compile_commands):
    """The linker keeps one copy of an inline function, and might keep one that needs AVX-512."""
    for isa, symbols in cpu_symbols(compile_commands):
        for function in re.findall(r" W (.*)", symbols):
            # The longest names stay mangled. std::visit names an exception that it never throws.
            assert re.search(f"::{isa}::|3cpu{len(isa)}{isa}|bad_variant_access", function), isa


def test_cpu_attention_calls_no_lambda(compile_commands):
    """One that is called for each edge, or each run of edges, keeps its sums in memory."""
    for isa, symbols in cpu_symbols(compile_commands):
        lambdas = [
            name for name in re.findall(r" [tW] (.*)", symbols) if "for_each_task" not in name
        ]
        walks = r"(AttendRow|GatherSource|GatherRow|Dynamic\w*Row).*lambda"
        assert [name for name in lambdas if re.search(walks, name)] == [], isa
