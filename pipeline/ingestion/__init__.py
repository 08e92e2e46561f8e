"""Takes inputs through both passes, on one core or many, and commits the rows.

`ingest.py` is the way in. `coordinator.py` hands out the inputs as batches (`batches.py`) to a pool of workers
(`pools.py`), and `bookkeeper.py` enters what they found in the store's ledger. Inputs other than files come through
`from_github.py` and `merging.py`, and `rebuild.py` parses the stored lines again.
"""
