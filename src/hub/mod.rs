//! Models and files from the network.
