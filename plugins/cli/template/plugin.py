import ferry


@ferry.hook("s", "s")
async def greet(call: ferry.Call, name: str) -> str:
    """An async hook runs on the plugin's main loop, so it awaits and never blocks."""
    return f"Hello, {name}"


@ferry.hook("s", "t")
def size(call: ferry.Call, url: str) -> int:
    """A plain one runs on the blocking pool, so it may wait for the network."""
    return len(call.http.get(url).body)
