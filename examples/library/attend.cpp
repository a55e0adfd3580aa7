// Runs the fused attention kernel on three nodes. With the argument `cuda`, on the GPU.
#include <cugat/backend.h>

#include <iostream>
#include <string_view>

int main(int argc, char** argv) try {
  const bool cuda = argc > 1 && std::string_view(argv[1]) == "cuda";
  const auto backend = cuda ? cugat::cuda_backend() : cugat::cpu_backend();

  // The edges 0 -> 1, 0 -> 2 and 1 -> 2. Plan once, then run as often as needed.
  const auto sources = backend->upload<cugat::Index>({0, 0, 1});
  const auto targets = backend->upload<cugat::Index>({1, 2, 2});
  const cugat::GraphPlan graph =
      backend->plan(cugat::CooView{3, 3, 3, sources.data(), targets.data()});

  const cugat::Shape shape{.heads = 1, .width = 1};
  const auto values = backend->upload<float>({1, 2, 4});
  const auto scores = backend->upload<float>({0, 0, 0});
  const auto output = backend->allocate<float>(3);
  const auto workspace = backend->allocate<std::byte>(backend->workspace_bytes(graph, shape));
  backend->run(graph,
               cugat::AttentionForward{.shape = shape,
                                       .scores = {.source = scores.data(), .target = scores.data()},
                                       .values = values.data(),
                                       .output = output.data()},
               {workspace.data(), workspace.size()});

  for (const float mean : backend->download(output.data(), 3)) std::cout << mean << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
