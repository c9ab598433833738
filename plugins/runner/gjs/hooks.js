// SPDX-License-Identifier: MIT

// Functions and generators as hooks, and the life of a plugin's process.

import Ferry from 'gi://Ferry?version=1';
import Gio from 'gi://Gio';
import GLib from 'gi://GLib';
import GObject from 'gi://GObject';

import {describe, findImport, findPlace, newError} from './errors.js';
import {Http, wait} from './http.js';
import {checkType, pack, unpack} from './values.js';

let plugin;

// This plugin's Ferry.Plugin, for its data folder and settings.
export function getPlugin() {
    return plugin;
}

// A cancellable's own connect() is not that of its signal.
function onCancelled(cancellable, callback) {
    return GObject.Object.prototype.connect.call(cancellable, 'cancelled', callback);
}

// The hooks of the host, or of a dependency.
class Peer {
    #plugin;
    #method;
    #cancellable;

    constructor(callee, method, cancellable) {
        this.#plugin = callee;
        this.#method = method;
        this.#cancellable = cancellable;
    }

    // Several arguments make a tuple. Their type is the one that a dependency declares, or else
    // the one that they have; pack() gives them another. An answer of () is undefined.
    async call(name, ...args) {
        const type = (this.#method === 'call' && this.#plugin.query_hook(name)[1]) || '*';
        const isWhole = args.length === 1 && (type[0] !== '(' || args[0] instanceof GLib.Variant);
        const packed = isWhole ? pack(args[0], type) : pack(args, type === '*' ? 'r' : type);
        const answer = await wait(this.#cancellable, this.#plugin, this.#method, name, packed, GLib.MAXINT64_BIGINT);

        return answer.get_type_string() === '()' ? undefined : unpack(answer);
    }
}

// One call of a hook. `invocation` is the Ferry.Invocation. All that it waits for fails once it is cancelled.
class Call {
    #hook;

    constructor(invocation, definition) {
        this.invocation = invocation;
        this.cancellable = invocation.get_cancellable();
        this.#hook = definition;
    }

    get cancelled() {
        return this.cancellable.is_cancelled();
    }

    get http() {
        return new Http(Ferry.http_dup_default_client(this.invocation.get_handle()), this.cancellable);
    }

    get host() {
        return new Peer(plugin, 'call_host', this.cancellable);
    }

    dependency(id) {
        const found = plugin.find_dependency(id);

        if (found === null)
            throw newError(Ferry.PluginError.DEPENDENCY, `“${id}” is not in Depends`);

        return new Peer(found, 'call', this.cancellable);
    }

    // Calls source.NAME_async(...args, cancellable, callback), and gives what NAME_finish does.
    wait(source, name, ...args) {
        return wait(this.cancellable, source, name, ...args);
    }

    // Sends a partial answer, once the caller has room for it.
    async send(partial) {
        await this.wait(this.invocation, 'send_partial', packAnswer(this.#hook, partial, 'partial'));
    }

    async sleep(ms) {
        let handler, timer;

        this.cancellable.set_error_if_cancelled();
        await new Promise(resolve => {
            handler = onCancelled(this.cancellable, resolve);
            timer = setTimeout(resolve, ms);
        });
        GObject.signal_handler_disconnect(this.cancellable, handler);
        clearTimeout(timer);
        this.cancellable.set_error_if_cancelled();
    }
}

function packAnswer(definition, value, kind) {
    try {
        return pack(value, definition[kind]);
    } catch (error) {
        if (!(error instanceof TypeError))
            throw error;

        const what = kind === 'partial' ? 'a partial answer' : 'the answer';

        throw newError(Ferry.PluginError.WRONG_TYPE, `${definition.place}: In ${what} of hook “${definition.name}”, ${error.message}`);
    }
}

async function drain(call, generator) {
    try {
        for (;;) {
            const {done, value} = await generator.next();

            if (done)
                return value;
            await call.send(value);
        }
    } finally {
        await generator.return();
    }
}

async function run(definition, invocation, args) {
    try {
        const call = new Call(invocation, definition);
        const result = definition.func(call, ...definition.args[0] === '(' ? unpack(args) : [unpack(args)]);
        const isGenerator = ['Generator', 'AsyncGenerator'].includes(result?.[Symbol.toStringTag]);

        invocation.return_value(packAnswer(definition, await (isGenerator ? drain(call, result) : result), 'answer'));
    } catch (error) {
        invocation.return_error(error instanceof GLib.Error ? error : newError(Ferry.PluginError.FAILED, describe(error, definition.place)));
    }
}

// Adds a hook. `types` is the GVariant type of its arguments, or {args, answer, partial}. The function gets
// a Call and then the arguments, of which a tuple type has several. What it yields is a partial answer.
export function hook(name, types, func) {
    if (typeof name !== 'string' || name === '' || typeof func !== 'function')
        throw new TypeError("hook() takes a name, the types and a function, as in hook('greet', 's', greet)");

    const {args = '()', answer = '*', partial = '*'} = typeof types === 'string' ? {args: types} : types;
    const definition = {name, args, answer, partial, func, place: findPlace(new Error())};

    [args, answer, partial].forEach(checkType);
    plugin.add_handler(name, args, answer, partial, Ferry.HookMode.MAIN, (invocation, value) => {
        run(definition, invocation, value).catch(logError);
    });
}

export async function serve(version = '', id = '') {
    const running = new Gio.Cancellable();
    const ended = new Promise(resolve => onCancelled(running, resolve));
    let script;

    [plugin, script] = Ferry.runner_start(version, id, running);
    try {
        await import(GLib.filename_to_uri(script, null));
        Ferry.runner_report(null);
    } catch (error) {
        Ferry.runner_report(describe(error, findImport(error, script)));
    }

    await ended;
}
