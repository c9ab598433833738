// This hook runs on the host's main loop, so it must return at once.
void
greet (Ferry.Invocation call, Variant name) {
    call.return_value ("Hello, " + name.get_string ());
}

// This one runs there too, and yields while it waits for the network.
async void
size (Ferry.Invocation call, Variant url) {
    var client = Ferry.http_dup_default_client (call.get_handle ());

    try {
        var response = yield client.send_async (new Ferry.HttpRequest ("GET", url.get_string ()), call.get_cancellable ());

        call.return_value ((uint64) response.get_body ().get_size ());
    } catch (Error error) {
        call.return_error (error);
    }
}

bool
activate (Ferry.Plugin plugin) throws Error {
    plugin.add_handler ("greet", "s", "s", null, MAIN, greet);
    plugin.add_handler ("size", "s", "t", null, MAIN, (call, url) => size.begin (call, url));
    return true;
}

public uint
ferry_plugin_entry (out Ferry.ActivateFunc func) {
    func = activate;
    return Ferry.PLUGIN_ABI_VERSION;
}
