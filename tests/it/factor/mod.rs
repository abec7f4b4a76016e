//! From scores to the adopted map and its Q.
