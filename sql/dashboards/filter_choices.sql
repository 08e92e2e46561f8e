-- What can the filters be set to? The newest versions and the most used labels come first.
select
    (select list(distinct tool order by tool desc) from runs where tool is not null) as tools,
    (
        select list(tool || ' ' || version order by tool desc, internal.version_key(version) desc)
        from (select distinct tool, version from runs where tool is not null and version is not null)
    ) as releases,
    (select list(distinct provider order by provider) from internal.chosen_providers where provider <> '') as providers,
    (select list(distinct workspace order by workspace) from runs where workspace is not null) as workspaces,
    (
        select list(label order by label)
        from (select key || '=' || value as label from labels group by label order by count(*) desc, label limit 500)
    ) as labels;
