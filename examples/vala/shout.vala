// SPDX-License-Identifier: MIT

// A plugin in Vala, with a plain hook, an async one and an extension.

// An extension for a host that filters streams.
class ShoutStream : FilterInputStream {
    public override ssize_t read (uint8[] buffer, Cancellable? cancellable = null) throws IOError {
        var size = base_stream.read (buffer, cancellable);

        for (var i = 0; i < size; i++) {
            buffer[i] = ((char) buffer[i]).toupper ();
        }

        return size;
    }

    public override bool close (Cancellable? cancellable = null) throws IOError {
        return true;
    }
}

// Sends each page in capitals as it comes, and answers how many there were.
async void
fetch (Ferry.Invocation call, Variant urls) {
    var client = new Ferry.HttpClient (call.get_handle ());

    try {
        foreach (var url in urls.dup_strv ()) {
            var response = yield client.send_async (new Ferry.HttpRequest ("GET", url), null);

            yield call.send_partial_async (response.dup_text ().up (), null);
        }
        call.return_value ((uint32) urls.n_children ());
    } catch (Error error) {
        call.return_error (error);
    }
}

bool
activate (Ferry.Plugin plugin) throws Error {
    plugin.add_handler ("shout", "s", "s", null, MAIN, (call, text) => call.return_value (text.get_string ().up ()));
    plugin.add_handler ("fetch", "as", "u", "s", MAIN, (call, urls) => fetch.begin (call, urls));
    plugin.add_extension (typeof (FilterInputStream), typeof (ShoutStream));
    return true;
}

public uint
ferry_plugin_entry (out Ferry.ActivateFunc func) {
    func = activate;
    return Ferry.PLUGIN_ABI_VERSION;
}

[ModuleInit]
public void
ferry_plugin_register_types (TypeModule module) {
}
