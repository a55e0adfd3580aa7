#pragma once

#include <stdexcept>
#include <vector>

#include "bench/rig.h"

namespace cugat::bench {

/// An engine that lists what it is asked to enqueue, so that each operation can be run alone.
class Recorder final : public Engine, private DeviceBackend {
 public:
  struct Step {
    std::variant<ModelOp, GraphOp> op;
    Action action;  ///< Enqueues it on the real engine.
  };

  explicit Recorder(Engine& real) : DeviceBackend(nullptr), real_(real) {}
  const std::vector<Step>& steps() const { return steps_; }

  DeviceBackend& backend() override { return *this; }
  void enqueue(const ModelOp& op, std::byte* workspace) override {
    steps_.push_back({op, [=, &real = real_] { real.enqueue(op, workspace); }});
  }
  void enqueue(const GraphView& graph, const GraphOp& op, std::byte* workspace) override {
    steps_.push_back({op, [=, &real = real_] { real.backend().enqueue(graph, op, workspace); }});
  }
  std::size_t workspace_bytes(Index rows, Index inputs, Index columns) const override {
    return real_.workspace_bytes(rows, inputs, columns);
  }
  std::size_t workspace_bytes(const GraphPlan& graph, const Shape& shape) const override {
    return real_.backend().workspace_bytes(graph, shape);
  }
  std::size_t saved_bytes(Index targets, const Shape& shape) const override {
    return real_.backend().saved_bytes(targets, shape);
  }

 private:
  [[noreturn]] static void unused() { throw std::logic_error("a Recorder only lists operations"); }
  Adjacency build_graph(const Coo&, bool) override { unused(); }
  Adjacency multiply_patterns(const Adjacency&, const Adjacency&) override { unused(); }
  Action record(Action, bool) override { unused(); }
  std::string name() const override { unused(); }
  void synchronize() override { unused(); }
  void copy_to_device(void*, const void*, std::size_t) override { unused(); }
  void copy_to_host(void*, const void*, std::size_t) override { unused(); }
  void copy_on_device(void*, const void*, std::size_t) override { unused(); }
  bool on_cpu() const override { unused(); }
  std::size_t free_bytes() const override { unused(); }
  Adjacency group(Index, Index, const Index*, const Index*, const Index*) override { unused(); }
  Buffer<Index> entry_rows(const Adjacency&) override { unused(); }
  Work divide(const Adjacency&, Index, Index) override { unused(); }
  Index find_outside(const Index*, Index, Index) override { unused(); }

  Engine& real_;
  std::vector<Step> steps_;
};

}  // namespace cugat::bench
