select (select count(*) from provider_failures) as deaths, (select count(*) from errors) as errors
