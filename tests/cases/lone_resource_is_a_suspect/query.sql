select address, role, evidence from failed_resources
