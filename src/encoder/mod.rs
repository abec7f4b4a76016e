//! Transformer encoders and the pooling of their hidden states.
