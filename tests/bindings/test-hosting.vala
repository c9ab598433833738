// SPDX-License-Identifier: MIT

// A host in Vala, with a hook and an extension set.

async int
main (string[] args) {
    var host = new Ferry.PluginHost (null);
    var source = new MemoryInputStream.from_data ("ab".data);
    var heard = "";

    host.add_handler ("log", "s", null, MAIN, (call, text) => {
        heard += text.get_string ();
        call.return_value (null);
    });

    try {
        var filters = new Ferry.ExtensionSet.with_properties (host, typeof (FilterInputStream), { "base-stream" }, { source });
        filters.extension_removed.connect ((plugin, stream) => heard += " " + plugin.id);

        yield host.load (args[2]).call_async ("say", "ahoy", Ferry.FOREVER, null);

        var plugin = host.load (args[3]);
        var stream = (InputStream) filters.get_extension (plugin);
        assert (stream.read_bytes (2).compare (new Bytes ("AB".data)) == 0);

        host.shutdown (20000);
        assert (heard == "ahoy shout");
        return 0;
    } catch (Error error) {
        printerr ("%s\n", error.message);
        return 1;
    }
}
