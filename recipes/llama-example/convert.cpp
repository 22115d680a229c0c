// convert FOLDER FILE: writes SmolLM2, from its hub's files in FOLDER, to FILE as GGUF in f16.
//
// llama.cpp's own converter takes any model, but needs PyTorch.
#include <ggml-cpp.h>
#include <ggml.h>
#include <gguf.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using nlohmann::json;

constexpr std::int32_t kNormalToken = 1, kControlToken = 3;

std::ifstream openFile(const std::string& path) {
  std::ifstream file;
  file.exceptions(std::ios::failbit);
  file.open(path, std::ios::binary);
  return file;
}

void describeModel(gguf_context* model, const json& config) {
  gguf_set_val_str(model, "general.architecture", "llama");
  gguf_set_val_str(model, "general.name", "SmolLM2 135M Instruct");
  const std::map<std::string, std::string> counts = {
      {"llama.attention.head_count", "num_attention_heads"},
      {"llama.attention.head_count_kv", "num_key_value_heads"},
      {"llama.block_count", "num_hidden_layers"},
      {"llama.context_length", "max_position_embeddings"},
      {"llama.embedding_length", "hidden_size"},
      {"llama.feed_forward_length", "intermediate_size"},
      {"tokenizer.ggml.bos_token_id", "bos_token_id"},
      {"tokenizer.ggml.eos_token_id", "eos_token_id"},
  };
  for (const auto& [key, hubKey] : counts) gguf_set_val_u32(model, key.c_str(), config.at(hubKey));
  gguf_set_val_f32(model, "llama.attention.layer_norm_rms_epsilon", config.at("rms_norm_eps"));
  gguf_set_val_f32(model, "llama.rope.freq_base", config.at("rope_theta"));
}

void setStrings(gguf_context* model, const char* key, const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].c_str();
  gguf_set_arr_str(model, key, pointers.data(), pointers.size());
}

void describeTokenizer(gguf_context* model, const json& tokenizer) {
  const json& vocabulary = tokenizer.at("model").at("vocab");
  std::vector<std::string> tokens(vocabulary.size());
  for (const auto& item : vocabulary.items()) tokens.at(item.value()) = item.key();
  std::vector<std::int32_t> types(tokens.size(), kNormalToken);
  for (const json& added : tokenizer.at("added_tokens")) types.at(added.at("id")) = kControlToken;

  gguf_set_val_str(model, "tokenizer.ggml.model", "gpt2");
  gguf_set_val_str(model, "tokenizer.ggml.pre", "smollm");
  gguf_set_val_bool(model, "tokenizer.ggml.add_bos_token", false);
  setStrings(model, "tokenizer.ggml.tokens", tokens);
  setStrings(model, "tokenizer.ggml.merges", tokenizer.at("model").at("merges"));
  gguf_set_arr_data(model, "tokenizer.ggml.token_type", GGUF_TYPE_INT32, types.data(),
                    types.size());
}

// As in `blk.0.attn_q.weight` for `model.layers.0.self_attn.q_proj.weight`.
std::string ggufName(std::string name) {
  const std::map<std::string, std::string> parts = {
      {"input_layernorm", "attn_norm"},     {"mlp.down_proj", "ffn_down"},
      {"mlp.gate_proj", "ffn_gate"},        {"mlp.up_proj", "ffn_up"},
      {"model.embed_tokens", "token_embd"}, {"model.layers", "blk"},
      {"model.norm", "output_norm"},        {"post_attention_layernorm", "ffn_norm"},
      {"self_attn.k_proj", "attn_k"},       {"self_attn.o_proj", "attn_output"},
      {"self_attn.q_proj", "attn_q"},       {"self_attn.v_proj", "attn_v"},
  };
  for (const auto& [from, to] : parts) {
    if (const auto at = name.find(from); at != std::string::npos) name.replace(at, from.size(), to);
  }
  return name;
}

// The rotary embedding turns pairs of a head's rows. The hub pairs row i with the one half a head
// further on, and llama.cpp pairs neighbours.
std::vector<float> pairNeighbours(const std::vector<float>& weights, std::size_t columns,
                                  std::size_t headRows) {
  std::vector<float> paired(weights.size());
  for (std::size_t row = 0; row < weights.size() / columns; ++row) {
    const std::size_t inHead = row % headRows;
    const std::size_t from = row - inHead + (inHead / 2) + (inHead % 2 * headRows / 2);
    std::copy_n(&weights[from * columns], columns, &paired[row * columns]);
  }
  return paired;
}

// A safetensors file is the length of its table, that table in JSON, and the tensors.
class Tensors {
 public:
  explicit Tensors(const std::string& path) : file_(openFile(path)) {
    std::uint64_t length = 0;
    read(&length, sizeof length);
    std::string text(length, ' ');
    read(text.data(), length);
    table_ = json::parse(text);
    table_.erase("__metadata__");
    start_ = file_.tellg();
  }

  [[nodiscard]] const json& table() const { return table_; }

  std::vector<float> values(const json& entry) {
    if (entry.at("dtype") != "BF16") throw std::runtime_error("a tensor is not in bf16");
    const std::int64_t first = entry.at("data_offsets").at(0), end = entry.at("data_offsets").at(1);
    std::vector<ggml_bf16_t> stored((end - first) / sizeof(ggml_bf16_t));
    file_.seekg(start_ + first);
    read(stored.data(), end - first);
    std::vector<float> all(stored.size());
    ggml_bf16_to_fp32_row(stored.data(), all.data(), static_cast<std::int64_t>(all.size()));
    return all;
  }

 private:
  void read(void* to, std::size_t bytes) {
    file_.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes));
  }

  std::ifstream file_;
  json table_;
  std::int64_t start_ = 0;
};

void convert(const std::string& folder, const std::string& path) {
  const gguf_context_ptr model(gguf_init_empty());
  const json config = json::parse(openFile(folder + "/config.json"));
  describeModel(model.get(), config);
  describeTokenizer(model.get(), json::parse(openFile(folder + "/tokenizer.json")));
  const std::size_t headRows = config.at("hidden_size").get<std::size_t>() /
                               config.at("num_attention_heads").get<std::size_t>();

  Tensors tensors(folder + "/model.safetensors");
  const std::size_t bookkeeping = tensors.table().size() * ggml_tensor_overhead();
  const ggml_context_ptr context(ggml_init({bookkeeping, nullptr, true}));
  std::vector<std::vector<char>> contents;
  for (const auto& item : tensors.table().items()) {
    const std::string name = ggufName(item.key());
    // ggml lists the innermost dimension first.
    std::vector<std::int64_t> shape = item.value().at("shape");
    std::reverse(shape.begin(), shape.end());
    std::vector<float> values = tensors.values(item.value());
    if (name.find("attn_q") != std::string::npos || name.find("attn_k") != std::string::npos) {
      values = pairNeighbours(values, shape.at(0), headRows);
    }
    const ggml_type type = shape.size() == 1 ? GGML_TYPE_F32 : GGML_TYPE_F16;
    ggml_tensor* tensor =
        ggml_new_tensor(context.get(), type, static_cast<int>(shape.size()), shape.data());
    tensor->data = contents.emplace_back(ggml_nbytes(tensor)).data();
    ggml_quantize_chunk(type, values.data(), tensor->data, 0, ggml_nrows(tensor), shape[0],
                        nullptr);
    gguf_add_tensor(model.get(), ggml_set_name(tensor, name.c_str()));
  }
  if (!gguf_write_to_file(model.get(), path.c_str(), false)) {
    throw std::runtime_error("cannot write " + path);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::runtime_error("usage: convert FOLDER FILE");
    convert(argv[1], argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "convert: %s\n", error.what());
    return 1;
  }
}
