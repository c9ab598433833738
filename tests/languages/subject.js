// SPDX-License-Identifier: MIT

// The plugin that test_behaviours.py puts through its paces. Its twins have the same hooks.

import Gio from 'gi://Gio';
import GLib from 'gi://GLib';

import {hook, pack} from 'resource:///org/ferry/ferry.js';

const BUILD = 'build 1';

hook('echo', '*', (call, value) => value);
hook('add', {args: '(ii)', answer: 'i'}, (call, a, b) => a + b);
hook('build', '()', () => BUILD);
hook('refuse', '()', () => {
    throw new Gio.IOErrorEnum({code: Gio.IOErrorEnum.NOT_FOUND, message: 'No such berth'});
});
hook('count', {args: 'u', partial: 'u'}, function* (call, limit) {
    for (let number = 0; number < limit; number++)
        yield number;
});
hook('fetch', {args: 's', answer: 't'}, async (call, url) => (await call.http.get(url)).body.length);
hook('ask_host', 's', (call, text) => call.host.call('double', text));
hook('ask_base', 'u', (call, number) => call.dependency('base').call('square', number));
hook('deactivate', '()', call => call.host.call('note', `goodbye from ${BUILD}`));

// The rest is for scripts only.

hook('throw', 's', async (call, text) => {
    await call.sleep(1);
    throw new RangeError(text); // throws
});
hook('misfit', {args: '*', answer: 'u'}, (call, value) => value); // misfits
hook('convert', '(sv)', (call, type, value) => pack(value, type));
hook('read_failure', 's', (call, url) => call.http.get(url).catch(error => [error.response.status, error.response.text, error.code]));
hook('post', '(sv)', async (call, url, value) => {
    const response = await call.http.post(url, {json: value, query: {q: 'a&b'}, totalTimeout: 60000});

    return [response.json(), response.url, response.headers['content-type']];
});
hook('linger', '()', async function* (call) {
    try {
        yield 'waiting';
        await call.sleep(3600000);
    } finally {
        print('tidied up');
    }
});
hook('spin', '()', async call => {
    await call.sleep(1);
    print('spinning');
    for (;;)
        continue;
});
hook('pid', {answer: 'i'}, () => Number(GLib.file_read_link('/proc/self')));
hook('read_file', 's', (call, path) => Gio.File.new_for_path(path).load_contents(null)[1]);
