//! The response models.
