-- The plugins that a run started, installed or named. One that core only found in a folder has a path and no start.
create view internal.used_plugins as
from main.plugins where starts > 0 or path is null;
