select address, status, started_at, ended_at from vertices
