select version, version_from from runs
