//! Words, lemmas and their occurrences in documents.
