/* SPDX-License-Identifier: MIT */

/* Ferry from Vala, against the demo server and a C plugin. */

async string
read_answer (Ferry.HttpClient client, string url, Cancellable? cancellable) throws Error {
    var response = yield client.open_async (new Ferry.HttpRequest ("GET", url), cancellable);
    var text = new StringBuilder ();
    Ferry.HttpEvent? event;

    while ((event = yield response.read_event_async (cancellable)) != null) {
        text.append (event.get_data ());
    }

    return text.str;
}

async void
check_http (string url) throws Error {
    var client = new Ferry.HttpClient (null);
    var response = yield client.send_async (new Ferry.HttpRequest ("GET", url + "/bytes/5"), null);

    assert (response.dup_text () == "abcde");
    assert ("puffin" in (yield read_answer (client, url + "/answer?q=puffin&pace=0", null)).down ());

    try {
        yield client.send_async (new Ferry.HttpRequest ("GET", url + "/status/404"), null);
        assert_not_reached ();
    } catch (Ferry.HttpError.STATUS error) {
        assert (Ferry.HttpError.get_response (error).get_status () == 404);
    }
}

/* Like a GTK window, it is not disposed while a method of its own yields. */
class Window : Object {
    Ferry.HttpClient client;

    public signal void unrealize ();

    construct {
        var scope = new Ferry.Scope (null);

        scope.close_on_signal (this, "unrealize");
        client = new Ferry.HttpClient (scope.get_handle ());
    }

    public async void fetch (string url) throws Error {
        yield client.send_async (new Ferry.HttpRequest ("GET", url), null);
    }
}

async void
check_window (string url) throws Error {
    var window = new Window ();

    Timeout.add (300, () => {
        window.unrealize ();
        return Source.REMOVE;
    });

    try {
        yield window.fetch (url + "/stall");
    } catch (IOError.CANCELLED error) {
        return;
    }
    assert_not_reached ();
}

async void
check_plugin (string path) throws Error {
    var host = new Ferry.PluginHost (null);
    var plugin = host.load (path);
    var cancellable = new Cancellable ();
    uint sum = 0;

    var answer = yield plugin.call_streaming_async ("count", 4u, Ferry.FOREVER, null, (number) => {
        sum += number.get_uint32 ();
    });
    assert (answer.get_string () == "done" && sum == 10);

    try {
        yield plugin.call_streaming_async ("count", uint32.MAX - 1, Ferry.FOREVER, cancellable, () => {
            cancellable.cancel ();
        });
        assert_not_reached ();
    } catch (IOError.CANCELLED error) {
        yield host.unload_async (plugin, null);
    }
    assert (!plugin.loaded);
}

async int
main (string[] args) {
    Subprocess? server = null;

    try {
        server = new Subprocess (STDOUT_PIPE, args[1]);
        var url = new DataInputStream (server.get_stdout_pipe ()).read_line ();

        yield check_http (url);
        yield check_window (url);
        yield check_plugin (args[2]);
        return 0;
    } catch (Error error) {
        printerr ("%s\n", error.message);
        return 1;
    } finally {
        /* force_exit() leaves the kill to a thread that may not run before the exit. */
        if (server != null) {
            server.force_exit ();
            try {
                server.wait ();
            } catch (Error error) {
                assert_not_reached ();
            }
        }
    }
}
