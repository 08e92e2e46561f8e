-- One row per kind of crash in the store, with what is needed to compare it with another.
select distinct signature, program, origin, message_class, fingerprint, fault from panics
