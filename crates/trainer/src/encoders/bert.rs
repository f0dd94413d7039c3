//! Sentence vectors from a BERT model, as sentence-transformers computes them.

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use serde::Deserialize;
use standin_cli::Stage;
use tch::{Device, Kind, Tensor};
use tokenizers::{Tokenizer, TruncationParams};

use super::ModelFiles;
use crate::tensors::{indices, to_matrix, unit_rows};

/// Small enough for a batch's activations to stay in a CPU's cache.
const CPU_TOKENS_PER_BATCH: usize = 1024;
const GPU_TOKENS_PER_BATCH: usize = 65_536;
const TEXTS_PER_ROUND: usize = 50_000;

#[derive(Deserialize)]
struct BertConfig {
    model_type: String,
    #[serde(default)]
    hidden_act: String,
    #[serde(default)]
    num_hidden_layers: usize,
    #[serde(default)]
    num_attention_heads: i64,
    #[serde(default)]
    layer_norm_eps: f64,
}

#[derive(Deserialize)]
struct SentenceConfig {
    max_seq_length: usize,
}

#[derive(Deserialize)]
struct PoolingConfig {
    pooling_mode_cls_token: bool,
}

/// A weight and a bias: of a dense layer, or of a layer norm.
struct Affine(Tensor, Tensor);

struct TransformerLayer {
    /// Query, key and value in one product.
    projections: Affine,
    attention_output: Affine,
    attention_norm: Affine,
    widen: Affine,
    narrow: Affine,
    output_norm: Affine,
}

pub struct Bert {
    tokenizer: Tokenizer,
    words: Tensor,
    /// With the first token type's vector added in.
    positions: Tensor,
    input_norm: Affine,
    blocks: Vec<TransformerLayer>,
    config: BertConfig,
    pools_first_token: bool,
}

impl Bert {
    pub fn load(files: &ModelFiles, device: Device) -> Result<Self> {
        let config: BertConfig = files.json("config.json")?;
        let other_kind =
            || files.unfit(&format!("it is a {} model, and only BERT models with GELU run", config.model_type));
        ensure!(config.model_type == "bert" && config.hidden_act == "gelu", other_kind());
        let max_length = files.json::<SentenceConfig>("sentence_bert_config.json")?.max_seq_length;
        let mut tokenizer = Tokenizer::from_file(files.path("tokenizer.json")?).map_err(|cause| anyhow!(cause))?;
        let truncation = TruncationParams { max_length, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(|cause| anyhow!(cause))?;

        let weights = files.weights(device)?;
        let get = |name: &str| {
            weights.get(name).map(Tensor::shallow_clone).with_context(|| files.unfit(&format!("it lacks {name}")))
        };
        let affine = |name: &str| anyhow::Ok(Affine(get(&format!("{name}.weight"))?, get(&format!("{name}.bias"))?));
        let block = |number| {
            let part = |name: &str| affine(&format!("encoder.layer.{number}.{name}"));
            let [q, k, v] = [part("attention.self.query")?, part("attention.self.key")?, part("attention.self.value")?];
            anyhow::Ok(TransformerLayer {
                projections: Affine(Tensor::cat(&[q.0, k.0, v.0], 0), Tensor::cat(&[q.1, k.1, v.1], 0)),
                attention_output: part("attention.output.dense")?,
                attention_norm: part("attention.output.LayerNorm")?,
                widen: part("intermediate.dense")?,
                narrow: part("output.dense")?,
                output_norm: part("output.LayerNorm")?,
            })
        };
        Ok(Self {
            tokenizer,
            words: get("embeddings.word_embeddings.weight")?,
            positions: get("embeddings.position_embeddings.weight")?
                + get("embeddings.token_type_embeddings.weight")?.get(0),
            input_norm: affine("embeddings.LayerNorm")?,
            blocks: (0..config.num_hidden_layers).map(block).collect::<Result<_>>()?,
            pools_first_token: files.json::<PoolingConfig>("1_Pooling/config.json")?.pooling_mode_cls_token,
            config,
        })
    }

    /// A unit vector for each text.
    pub fn encode(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let _no_gradients = tch::no_grad_guard();
        let device = self.words.device();
        let budget = if device.is_cuda() { GPU_TOKENS_PER_BATCH } else { CPU_TOKENS_PER_BATCH };
        let stage = Stage::of_length("Encoding titles", texts.len());
        let mut vectors = vec![Vec::new(); texts.len()];
        for (texts, vectors) in texts.chunks(TEXTS_PER_ROUND).zip(vectors.chunks_mut(TEXTS_PER_ROUND)) {
            let tokens = self.tokenizer.encode_batch_fast(texts.to_vec(), true).map_err(|cause| anyhow!(cause))?;
            // A batch holds texts of one length, so it needs no padding and no mask.
            for (length, members) in (0..texts.len()).into_group_map_by(|&text| tokens[text].len()) {
                for batch in members.chunks(budget.div_ceil(length)) {
                    let ids = indices(batch.iter().flat_map(|&text| tokens[text].get_ids()).copied(), device);
                    let encoded = to_matrix(&self.forward(&ids, length as i64));
                    batch.iter().zip(encoded.iter()).for_each(|(&text, vector)| vectors[text] = vector.to_vec());
                    stage.advance(batch.len());
                }
            }
        }
        Ok(vectors)
    }

    /// From `[texts * length]` token ids to `[texts, width]`.
    fn forward(&self, ids: &Tensor, length: i64) -> Tensor {
        let (width, heads) = (self.words.size()[1], self.config.num_attention_heads);
        let dense = |states: &Tensor, layer: &Affine| states.linear(&layer.0, Some(&layer.1));
        let norm = |states: Tensor, by: &Affine| {
            states.layer_norm([width], Some(&by.0), Some(&by.1), self.config.layer_norm_eps, false)
        };
        let embedded = self.words.index_select(0, ids).view([-1, length, width]) + self.positions.narrow(0, 0, length);
        let mut states = norm(embedded, &self.input_norm);
        for block in &self.blocks {
            let parts =
                dense(&states, &block.projections).view([-1, length, 3, heads, width / heads]).permute([2, 0, 3, 1, 4]);
            let (query, key, value) = (parts.get(0), parts.get(1), parts.get(2));
            let attended =
                Tensor::scaled_dot_product_attention::<Tensor>(&query, &key, &value, None, 0.0, false, None, false);
            let attended = attended.transpose(1, 2).reshape([-1, length, width]);
            states = norm(dense(&attended, &block.attention_output).g_add_(&states), &block.attention_norm);
            let widened = dense(&states, &block.widen).gelu_("none");
            states = norm(dense(&widened, &block.narrow).g_add_(&states), &block.output_norm);
        }
        unit_rows(&if self.pools_first_token { states.select(1, 0) } else { states.mean_dim(1, false, Kind::Float) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoders::DEFAULT_TITLE_ENCODER;

    /// The fixture holds what sentence-transformers makes of each text. The last one is cut at the model's length.
    #[test]
    fn vectors_equal_those_of_sentence_transformers() {
        let expected: Vec<(String, Vec<f32>)> =
            serde_json::from_str(include_str!("../../../../tests/fixtures/minilm.json")).unwrap();
        let texts: Vec<_> = expected.iter().map(|(text, _)| text.as_str()).collect();
        let from_hub = ModelFiles::named(DEFAULT_TITLE_ENCODER, "--encoder");
        let vectors = Bert::load(&from_hub, Device::Cpu).unwrap().encode(&texts).unwrap();
        for (vector, (text, expected)) in vectors.iter().zip_eq(&expected) {
            assert!(vector.iter().zip_eq(expected).all(|(ours, theirs)| (ours - theirs).abs() < 1e-4), "{text}");
        }
        let folder = from_hub.path("config.json").unwrap().with_file_name("");
        let from_folder = Bert::load(&ModelFiles::named(folder.to_str().unwrap(), "--encoder"), Device::Cpu).unwrap();
        assert_eq!(from_folder.encode(&texts).unwrap(), vectors);
    }
}
