"""The HTTP interface: routes, access and one error shape."""
