-- Text that sorts versions in release order: 0.9 before 0.10, and 1.2.0-rc1 before 1.2.0.
create macro internal.version_key(version) as
    lpad(regexp_extract(version, '^v?(\d+)', 1), 8, '0')
    || lpad(regexp_extract(version, '^v?\d+\.(\d+)', 1), 8, '0')
    || lpad(regexp_extract(version, '^v?\d+\.\d+\.(\d+)', 1), 8, '0')
    || case
        when regexp_matches(version, '^[^+]*-')
            then '-' || regexp_extract(version, '-([A-Za-z]*)', 1)
                || lpad(regexp_extract(version, '-[A-Za-z.-]*(\d+)', 1), 16, '0')
        else '~'
    end;
