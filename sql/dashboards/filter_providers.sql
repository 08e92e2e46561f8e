-- Which providers can be chosen?
select distinct provider from run_providers where provider is not null order by provider;
