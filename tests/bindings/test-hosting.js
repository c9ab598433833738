// SPDX-License-Identifier: MIT

// Hooks and extension sets from JavaScript.

import Ferry from 'gi://Ferry?version=1';
import Gio from 'gi://Gio';
import GLib from 'gi://GLib';
import System from 'system';

const [, TOOLBOX, SHOUT] = System.programArgs;
const FOREVER = GLib.MAXINT64_BIGINT;

for (const [type, ...names] of [
    [Ferry.Invocation, 'send_partial'],
    [Ferry.Plugin, 'call', 'call_host', 'call_streaming'],
    [Ferry.PluginHost, 'unload'],
])
    names.forEach(name => Gio._promisify(type.prototype, `${name}_async`));

function assertEqual(actual, expected) {
    if (JSON.stringify(actual) !== JSON.stringify(expected))
        throw new Error(`Got ${JSON.stringify(actual)}, not ${JSON.stringify(expected)}`);
}

const tests = {
    async 'answers later, after more partial answers than the caller has room for'(host) {
        const plugin = host.load(TOOLBOX);
        const numbers = [];

        plugin.add_handler('count', 'u', 's', 'u', Ferry.HookMode.MAIN, async (invocation, args) => {
            for (let number = 0; number < args.unpack(); number++)
                await invocation.send_partial_async(new GLib.Variant('u', number), null);
            invocation.return_value(new GLib.Variant('s', 'done'));
        });

        const answer = await plugin.call_streaming_async('count', new GLib.Variant('u', 200), FOREVER, null,
            number => numbers.push(number.unpack()));

        assertEqual([answer.unpack(), numbers], ['done', [...Array(200).keys()]]);
    },

    async 'fails a call with its own error'(host) {
        host.add_handler('ask', null, null, Ferry.HookMode.MAIN, invocation =>
            invocation.return_error(new GLib.Error(Gio.IOErrorEnum, Gio.IOErrorEnum.BUSY, 'Not now')));

        const error = await host.load(TOOLBOX).call_host_async('ask', null, FOREVER, null).catch(reason => reason);

        assertEqual([error.matches(Gio.IOErrorEnum, Gio.IOErrorEnum.BUSY), error.message], [true, 'Not now']);
    },

    // The deadline passes on another thread, where JavaScript cannot run.
    async 'hears of a cancellation'(host) {
        const plugin = host.load(TOOLBOX);
        let cancelled = null;

        host.add_handler('wait', null, null, Ferry.HookMode.MAIN, invocation => {
            cancelled = new Promise(resolve => invocation.get_cancellable().connect(() => resolve(invocation)));
        });

        for (let ms = 20; cancelled === null; ms *= 2) {
            const error = await plugin.call_host_async('wait', null, ms, null).catch(reason => reason);

            assertEqual(error.matches(Gio.IOErrorEnum, Gio.IOErrorEnum.TIMED_OUT), true);
        }
        (await cancelled).return_value(null);
    },

    async 'has a set of extensions'(host) {
        if (SHOUT === 'none')
            return;

        const source = Gio.MemoryInputStream.new_from_bytes(new GLib.Bytes('ab'));
        const filters = Ferry.ExtensionSet.new_with_properties(host, Gio.FilterInputStream, ['base-stream'], [source]);
        const changes = [];

        filters.connect('extension-added', (set, plugin, stream) => changes.push([...stream.read_bytes(2, null).toArray()]));
        filters.connect('extension-removed', (set, plugin) => changes.push(plugin.id));
        await host.unload_async(host.load(SHOUT), null);
        assertEqual([changes, filters.get_n_items(), source.is_closed()], [[[65, 66], 'shout'], 0, false]);
    },
};

let status = 0;

for (const [name, test] of Object.entries(tests)) {
    const host = Ferry.PluginHost.new(null);

    try {
        await test(host);
        host.shutdown(20000);
        print(`ok: ${name}`);
    } catch (error) {
        printerr(`FAILED: ${name}: ${error}\n${error.stack}`);
        status = 1;
    }
}

System.exit(status);
