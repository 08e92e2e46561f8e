-- One row if the store has the issue at $url, which is in lower case.
select url from issues where lower(url) = $url
