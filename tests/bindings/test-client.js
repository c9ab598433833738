// SPDX-License-Identifier: MIT

// A client's settings, sign-in, cache and WebSockets, from JavaScript.

import Ferry from 'gi://Ferry?version=1';
import Gio from 'gi://Gio';
import GLib from 'gi://GLib';
import System from 'system';

const [site, folder] = System.programArgs;

Gio._promisify(Ferry.HttpClient.prototype, 'send_async');
Gio._promisify(Ferry.HttpClient.prototype, 'connect_web_socket_async');
Gio._promisify(Ferry.WebSocket.prototype, 'send_async');
Gio._promisify(Ferry.WebSocket.prototype, 'receive_async');

function assertEqual(actual, expected) {
    if (actual !== expected)
        throw new Error(`Got ${actual}, not ${expected}`);
}

const client = new Ferry.HttpClient({userAgent: 'Notes/1.0', cacheDirectory: folder});
const get = path => client.send_async(new Ferry.HttpRequest({url: site + path, retries: 1}), null);

const refusal = await get('/private').catch(error => Ferry.HttpError.get_response(error));
assertEqual(refusal.dup_text(), 'Sign in first');

await get('/visit');
assertEqual((await get('/visit')).get_source(), Ferry.HttpSource.CACHE);

const signIn = Ferry.HttpSignIn.new('ada');

signIn.add_origin(site);
signIn.connect('needs-token', async () => {
    const request = new Ferry.HttpRequest({url: `${site}/token`});
    const response = await new Ferry.HttpClient().send_async(request, null).catch(logError);

    signIn.set_token(response?.dup_text() ?? null);
});
client.add_sign_in(signIn);

assertEqual((await get('/private')).dup_text(), 'Notes/1.0');

const socket = await client.connect_web_socket_async(new Ferry.HttpRequest({url: `${site}/echo`}), null);

await socket.send_async(Ferry.WebSocketMessageType.TEXT, new GLib.Bytes(new TextEncoder().encode('ahoy')), null);
assertEqual(new TextDecoder().decode((await socket.receive_async(null))[0].toArray()), 'ahoy');
socket.close(Ferry.WebSocketCloseCode.NORMAL, null);
