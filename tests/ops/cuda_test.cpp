// What only the CUDA back end has: streams, capture and launch shapes.
#include <chrono>
#include <future>

#include "kernels/cuda/runtime/capture.h"
#include "kernels/cuda/runtime/engine.h"
#include "tests/ops/expect.h"
#include "tests/support/device_test.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

using Cuda = DeviceTest;
INSTANTIATE_TEST_SUITE_P(, Cuda, ::testing::Values(Device::cuda), DeviceTest::name);

TEST_P(Cuda, ReplayGivesTheEagerBitsAndSeesANewSeed) {
  Problem problem = skewed_problem();
  cuda::CudaEngine device({});
  for (const Kernels kernels : kBothKernels) {
    Layer layer(device, problem);
    const cuda::CapturedGraph graph(device.stream(), [&] { layer.enqueue(kernels); });
    for (problem.seed = 1; problem.seed <= 3; ++problem.seed) {
      layer.set_seed(problem.seed);
      graph.launch();
      expect_same_bits(layer.results(kernels), Layer(backend(), problem).solve(kernels));
      expect_near(layer.results(kernels), reference(problem), Precision::fp32);
    }
  }
}

TEST_P(Cuda, AnErrorInACaptureLeavesTheStreamUsable) {
  cuda::CudaEngine device({});
  const Problem problem = skewed_problem();
  Layer layer(device, problem);
  const auto work = [&] {
    layer.enqueue(Kernels::fused);
    layer.run(AttentionForward{});
  };
  EXPECT_ERROR(cuda::CapturedGraph(device.stream(), work), "is null");
  expect_right(device, problem);
}

TEST_P(Cuda, AnEpilogueThatTheKernelCannotApplyIsRefused) {
  cuda::CudaEngine device({});
  const Problem problem = random_problem(random_edges(4, 4, 9), {.shape = {1, 3}});
  const GraphPlan plan = plan_coo(device, problem.graph);
  Layer layer(device, problem, plan);
  const Buffer<float> activated = device.allocate<float>(12);
  const Attend op{layer.attention_forward(), {.activated = activated.data()}};
  EXPECT_ERROR(device.enqueue(OnGraph{plan.data().view, op}, nullptr), "an epilogue needs");
}

TEST_P(Cuda, ACaptureSurvivesAnotherThreadsFreesAndHandles) {
  const Problem problem = skewed_problem();
  cuda::CudaEngine device({});
  Layer layer(device, problem);
  layer.enqueue(Kernels::fused);  // Loads the kernels.

  const auto during_a_capture = [&](const std::function<void()>& disturb) {
    std::future<void> other;
    const cuda::CapturedGraph graph(device.stream(), [&] {
      other = std::async(std::launch::async, disturb);
      other.wait_for(std::chrono::milliseconds(100));  // It should be waiting for this capture.
      layer.enqueue(Kernels::fused);
    });
    other.get();
    graph.launch();
    expect_near(layer.results(Kernels::fused), reference(problem), Precision::fp32);
  };
  during_a_capture([&] { backend().allocate<float>(1); });

  const Buffer<float> number = backend().upload<float>({1, 0});
  std::unique_ptr<cuda::CudaEngine> second = std::make_unique<cuda::CudaEngine>(CudaOptions{});
  during_a_capture([&] {  // Creates cuBLAS's handle.
    second->multiply({.rows = 1,
                      .columns = 1,
                      .depth = 1,
                      .left = number.data(),
                      .right = number.data(),
                      .product = number.data() + 1});
  });
  during_a_capture([&] { second.reset(); });
  during_a_capture([] { cuda_engine({})->build_graph({}, false, true); });  // cuSPARSE's handle.
}

/// All that a kernel can read of one direction of a plan.
std::vector<Index> contents_of(Backend& device, const Rows& rows, Index edges) {
  const WorkList& work = rows.work;
  std::vector<Index> all{work.chunks,     work.partials,      work.packed,
                         work.split_rows, work.block_threads, work.by_length};
  for (const Index* array : {rows.neighbours, rows.edge_ids}) {
    std::ranges::copy(device.download(array, edges), std::back_inserter(all));
  }
  for (const WorkItem& item :
       device.download(work.items, work.by_length + work.chunks + work.packed + work.split_rows)) {
    all.insert(all.end(), {item.row, item.begin, item.end, item.partial});
  }
  return all;
}

TEST_P(Cuda, APlanFromTheHostIsTheOneThatTheDeviceBuilds) {
  const LaunchShape& shape = kLaunchShapes.front();
  for (const Edges& graph :
       {Edges{}, random_edges(3, 5, 0), random_edges(40, 70, 300),
        hub_edges({shape.packed_edges, shape.packed_edges + 1, shape.chunk_edges}, 12, 20),
        hub_edges({shape.chunk_edges + 1}, 12, 20),
        hub_edges({shape.packed_edges + 1, shape.chunk_edges}, 2 * cuda::kWindowRows, 20'000),
        random_edges(900, 900, cuda::kMaxHostPlanned + 1)}) {
    const GraphPlan expected = plan_coo(backend(), graph);
    const Index edges = expected.edges();
    const GraphPlan found = backend().plan_from_host(
        {expected.sources(), expected.targets(), edges, graph.from.data(), graph.to.data()});
    for (const Rows GraphView::* rows : {&GraphView::incoming, &GraphView::outgoing}) {
      EXPECT_EQ(contents_of(backend(), found.data().view.*rows, edges),
                contents_of(backend(), expected.data().view.*rows, edges));
    }
  }
}

TEST_P(Cuda, APlanFromTheHostChecksItsEdges) {
  for (const Index edges : {3, cuda::kMaxHostPlanned + 1}) {
    const std::vector<Index> ends(edges, 4);
    EXPECT_ERROR(backend().plan_from_host({5, 4, edges, ends.data(), ends.data()}),
                 "target index 4");
    EXPECT_ERROR(backend().plan_from_host({5, 5, edges, ends.data()}), "are null");
  }
}

TEST_P(Cuda, AProductInSlicesIsTheWholeProduct) {
  constexpr Index kRows = 7, kColumns = 5, kDepth = 6;
  cuda::CudaEngine device({});
  // Small whole numbers, so that every order of summing gives the same bits.
  const auto numbers = [&](Index count, Index period) {
    std::vector<float> host(count);
    for (Index i = 0; i < count; ++i) host[i] = static_cast<float>(i % period - 4);
    return device.upload(host);
  };
  const Buffer<float> left = numbers(kRows * kDepth, 11), right = numbers(kDepth * kColumns, 13);
  for (int form = 0; form < 8; ++form) {
    const auto product_within = [&](Index max_elements) {
      const Buffer<float> product = numbers(kRows * kColumns, 9);
      device.multiply_in_slices({kRows, kColumns, kDepth, left.data(), right.data(), product.data(),
                                 (form & 1) != 0, (form & 2) != 0, (form & 4) != 0},
                                max_elements);
      return device.download(product.data(), product.size());
    };
    for (const Index max_elements : {7, 20, 29}) {
      EXPECT_EQ(product_within(max_elements), product_within(1000)) << "form " << form;
    }
  }
}

TEST_P(Cuda, RunsOnTheNullStream) {
  expect_right(*cuda_backend({.use_stream = true}), skewed_problem());
}

TEST_P(Cuda, ExhaustedMemoryLeavesTheDeviceUsable) {
  EXPECT_ERROR(backend().allocate<std::byte>(std::size_t{1} << 45), "not enough memory");
  expect_right(backend(), skewed_problem());
}

TEST_P(Cuda, EveryLaunchShapeGivesTheRightResult) {
  for (const int block_threads : {32, 64, 128, 256}) {
    const LaunchShape tiny{0, block_threads, 3, 7};
    cuda::CudaEngine device({}, {.shapes = {tiny, tiny}});
    std::vector<Index> degrees = boundary_degrees(tiny.packed_edges, tiny.chunk_edges);
    degrees.push_back(250);  // More partial results than a block has lane groups.
    const Edges graph = hub_edges(degrees, 12, 20);
    for (const Shape& shape :
         {Shape{1, 1}, Shape{8, 8}, Shape{3, 35}, Shape{1, 136}, Shape{3, 8, Precision::bf16}}) {
      SCOPED_TRACE(text(block_threads, " threads"));
      expect_right(device,
                   random_problem(graph, {.shape = shape, .edge_scores = true, .dropout = 0.3F}));
    }
  }
}

}  // namespace
}  // namespace cugat::test
