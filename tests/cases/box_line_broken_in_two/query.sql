select cause, address, summary, detail from provider_failures join errors using (run_id)
