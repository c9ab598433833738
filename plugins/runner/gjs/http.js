// SPDX-License-Identifier: MIT

// Requests, with JavaScript's values.

import Ferry from 'gi://Ferry?version=1';
import GLib from 'gi://GLib';

import {account, copyBytes} from './values.js';

// Calls source.NAME_async(...args, cancellable, callback), and gives what NAME_finish does.
export async function wait(cancellable, source, name, ...args) {
    const result = await new Promise(resolve => source[`${name}_async`](...args, cancellable, (_, value) => resolve(value)));

    return source[`${name}_finish`](result);
}

// A whole response. `raw` is the Ferry.HttpResponse.
class Response {
    constructor(raw) {
        this.raw = raw;
        this.status = raw.get_status();
        this.url = raw.get_url();
        account(raw.get_body().toArray().length);
    }

    // By their names in lower case. The values of a repeated one are joined with commas.
    get headers() {
        return Object.fromEntries(this.raw.dup_header_names().map(name => [name, this.raw.dup_header_values(name).join(', ')]));
    }

    get body() {
        return copyBytes(this.raw.get_body());
    }

    get text() {
        return this.raw.dup_text();
    }

    json() {
        return JSON.parse(this.text);
    }
}

function newRequest(method, url, {query = {}, headers = {}, form = {}, body, json, ...properties}) {
    const request = new Ferry.HttpRequest({...properties, method, url});
    const encode = text => new TextEncoder().encode(text);

    for (const [name, value] of Object.entries(query))
        request.add_query(name, String(value));
    for (const [name, value] of Object.entries(form))
        request.add_form_field(name, String(value));
    for (const [name, value] of Object.entries(headers))
        request.set_header(name, String(value));

    if (json !== undefined)
        request.set_body('application/json', encode(JSON.stringify(json)));
    else if (typeof body === 'string')
        request.set_body('text/plain; charset=utf-8', encode(body));
    else if (body !== undefined)
        request.set_body('application/octet-stream', body);

    return request;
}

// Sends through a Ferry.HttpClient. The options are `query`, `headers` and `form`, which are objects;
// `body` or `json`; and the properties of Ferry.HttpRequest, such as `totalTimeout` and `retries`.
export class Http {
    #cancellable;

    constructor(client, cancellable = null) {
        this.client = client;
        this.#cancellable = cancellable;
    }

    async request(method, url, options = {}) {
        try {
            return new Response(await wait(this.#cancellable, this.client, 'send', newRequest(method, url, options)));
        } catch (error) {
            if (error instanceof GLib.Error && error.matches(Ferry.HttpError, Ferry.HttpError.STATUS))
                error.response = new Response(Ferry.HttpError.get_response(error));
            throw error;
        }
    }

    get(url, options) {
        return this.request('GET', url, options);
    }

    post(url, options) {
        return this.request('POST', url, options);
    }
}
