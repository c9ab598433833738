// SPDX-License-Identifier: MIT

// The plugin that test_behaviours.py puts through its paces. Its twins have the same hooks.

const string BUILD = "build 1";

async void
run (Ferry.Invocation call, string hook, Variant args) {
    var plugin = call.get_plugin ();
    var cancellable = call.get_cancellable ();
    Variant? answer = null;

    try {
        switch (hook) {
        case "add":
            answer = args.get_child_value (0).get_int32 () + args.get_child_value (1).get_int32 ();
            break;
        case "build":
            answer = BUILD;
            break;
        case "refuse":
            throw new IOError.NOT_FOUND ("No such berth");
        case "count":
            for (uint32 number = 0; number < args.get_uint32 (); number++) {
                yield call.send_partial_async (number, cancellable);
            }
            break;
        case "fetch":
            var client = Ferry.http_dup_default_client (call.get_handle ());
            var response = yield client.send_async (new Ferry.HttpRequest ("GET", args.get_string ()), cancellable);
            answer = (uint64) response.get_body ().get_size ();
            break;
        case "ask_host":
            answer = yield plugin.call_host_async ("double", args, Ferry.FOREVER, cancellable);
            break;
        case "ask_base":
            answer = yield plugin.find_dependency ("base").call_async ("square", args, Ferry.FOREVER, cancellable);
            break;
        case "deactivate":
            yield plugin.call_host_async ("note", "goodbye from " + BUILD, Ferry.FOREVER, cancellable);
            break;
        }
        call.return_value (answer);
    } catch (Error error) {
        call.return_error (error);
    }
}

void
add (Ferry.Plugin plugin, string hook, string args_type) {
    plugin.add_handler (hook, args_type, null, null, MAIN, (call, args) => run.begin (call, hook, args));
}

bool
activate (Ferry.Plugin plugin) throws Error {
    plugin.add_handler ("echo", null, null, null, BLOCKING, (call, args) => call.return_value (args));
    add (plugin, "add", "(ii)");
    add (plugin, "build", "()");
    add (plugin, "refuse", "()");
    add (plugin, "count", "u");
    add (plugin, "fetch", "s");
    add (plugin, "ask_host", "s");
    add (plugin, "ask_base", "u");
    add (plugin, "deactivate", "()");
    return true;
}

public uint
ferry_plugin_entry (out Ferry.ActivateFunc func) {
    func = activate;
    return Ferry.PLUGIN_ABI_VERSION;
}
