//! Models of binary responses: G-DINA, Hull-PVAF and the 2PL.
