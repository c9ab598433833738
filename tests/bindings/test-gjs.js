// SPDX-License-Identifier: MIT

// Ferry from JavaScript, against the demo server and a C plugin.

import Ferry from 'gi://Ferry?version=1';
import Gio from 'gi://Gio';
import GLib from 'gi://GLib';
import GObject from 'gi://GObject';
import System from 'system';

const [SERVER, PLUGIN] = System.programArgs;
const FOREVER = GLib.MAXINT64_BIGINT;

for (const [type, ...names] of [
    [Ferry.HttpClient, 'send', 'open'],
    [Ferry.HttpResponse, 'read_event'],
    [Ferry.Plugin, 'call', 'call_streaming'],
    [Ferry.PluginHost, 'emit', 'unload'],
])
    names.forEach(name => Gio._promisify(type.prototype, `${name}_async`));

function assertEqual(actual, expected) {
    if (JSON.stringify(actual) !== JSON.stringify(expected))
        throw new Error(`Got ${JSON.stringify(actual)}, not ${JSON.stringify(expected)}`);
}

async function assertFails(promise, domain, code) {
    const error = await promise.then(() => new Error('It succeeded'), reason => reason);

    if (!error.matches?.(domain, code))
        throw error;
}

const assertCancelled = promise => assertFails(promise, Gio.IOErrorEnum, Gio.IOErrorEnum.CANCELLED);

const server = Gio.Subprocess.new([SERVER, '--log'], Gio.SubprocessFlags.STDOUT_PIPE);
const serverLog = Gio.DataInputStream.new(server.get_stdout_pipe());
const readLog = () => serverLog.read_line_utf8(null)[0];
const url = readLog();
const get = path => Ferry.HttpRequest.new('GET', url + path);

function awaitLog(wanted) {
    for (let line = readLog(); line !== wanted; line = readLog())
        assertEqual(line === null, false);
}

// Like a GTK window, it is not disposed while a method of its own awaits.
const Window = GObject.registerClass({Signals: {unrealize: {}}}, class extends GObject.Object {
    constructor() {
        super();

        const scope = Ferry.Scope.new(null);
        scope.close_on_signal(this, 'unrealize');
        this.client = Ferry.HttpClient.new(scope.get_handle());
    }

    async fetch(request) {
        this.response = await this.client.send_async(request, null);
    }
});

const client = Ferry.HttpClient.new(null);
const host = Ferry.PluginHost.new(null);
const plugin = host.load(PLUGIN);

const tests = {
    async 'posts a body'() {
        const request = Ferry.HttpRequest.new('POST', `${url}/echo`);

        request.set_body('text/plain', new GLib.Bytes(new TextEncoder().encode('Færge')));
        const response = await client.send_async(request, null);
        assertEqual([response.get_status(), response.dup_text()], [200, 'Færge']);
    },

    async 'fails on a bad status'() {
        await assertFails(client.send_async(get('/status/404'), null), Ferry.HttpError, Ferry.HttpError.STATUS);
    },

    async 'reports progress'() {
        const request = get('/bytes/100000');
        const complete = new Promise(resolve => {
            request.set_progress_func((sent, sendTotal, received) => received === 100000 && resolve());
        });

        await client.send_async(request, null);
        await complete;
    },

    async 'hangs up when cancelled'(cancellable) {
        const reply = client.send_async(get('/stall'), cancellable);

        awaitLog('GET /stall');
        cancellable.cancel();
        await assertCancelled(reply);
        awaitLog('gone /stall');
    },

    async 'hangs up when its window is closed'() {
        const window = new Window();
        System.gc();
        const reply = window.fetch(get('/stall'));

        awaitLog('GET /stall');
        window.emit('unrealize');
        await assertCancelled(reply);
        awaitLog('gone /stall');
    },

    async 'reads events to the end'() {
        const response = await client.open_async(get('/answer?q=puffin&pace=0'), null);
        let text = '';

        for (let event; (event = await response.read_event_async(null)) !== null;)
            text += event.get_data();
        assertEqual(/puffin/i.test(text), true);
    },

    async 'cancels the wait for an event'(cancellable) {
        const response = await client.open_async(get('/answer?pace=0&stall-after=1'), null);

        assertEqual((await response.read_event_async(cancellable)).get_name(), 'message');
        const next = response.read_event_async(cancellable);
        cancellable.cancel();
        await assertCancelled(next);
    },

    async 'calls a hook that runs as a task on this thread'() {
        const answer = await plugin.call_async('echo', new GLib.Variant('s', 'ahoy'), FOREVER, null);

        assertEqual(answer.unpack(), 'ahoy');
    },

    async 'cancels a blocking hook'(cancellable) {
        GLib.idle_add(GLib.PRIORITY_DEFAULT, () => cancellable.cancel());
        await assertCancelled(plugin.call_async('stall', null, FOREVER, cancellable));
    },

    async 'takes partial answers'() {
        const numbers = [];
        const answer = await plugin.call_streaming_async('count', new GLib.Variant('u', 3), FOREVER, null,
            partial => numbers.push(partial.unpack()));

        assertEqual([numbers, answer.unpack()], [[1, 2, 3], 'done']);
    },

    async 'cancels a running hook at its first partial answer'(cancellable) {
        await assertCancelled(plugin.call_streaming_async('count', new GLib.Variant('u', 2 ** 31), FOREVER,
            cancellable, () => cancellable.cancel()));
    },

    async 'emits and unloads'() {
        const outcomes = await host.emit_async('build', null, FOREVER, null);

        System.gc();
        assertEqual(outcomes.map(outcome => outcome.get_answer().unpack()), ['build 1']);
        await host.unload_async(plugin, null);
        assertEqual(plugin.loaded, false);
    },
};

let status = 0;

for (const [name, test] of Object.entries(tests)) {
    try {
        await test(new Gio.Cancellable());
        print(`ok: ${name}`);
    } catch (error) {
        printerr(`FAILED: ${name}: ${error}\n${error.stack}`);
        status = 1;
    }
}

server.force_exit();
server.wait(null);
System.exit(status);
