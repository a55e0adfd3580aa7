// Trains a GAT on the data set named by the first argument, and saves it.
#include <cugat/trainer.h>

#include <iostream>

int main(int argc, char** argv) try {
  const cugat::Dataset data =
      cugat::load_dataset(argc > 1 ? argv[1] : "synthetic", {.edge_features = true});
  const cugat::TrainResult result = cugat::train(data, {.recipe = cugat::general_recipe(data)});
  cugat::save_model(result.model, "model.safetensors");

  const cugat::Prediction prediction = cugat::predict(result.model, data);
  if (prediction.test) std::cout << "test accuracy " << prediction.test->metric << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
