import {hook} from 'resource:///org/ferry/ferry.js';

// Every hook runs on the plugin's main loop, so it must not block.
hook('greet', {args: 's', answer: 's'}, (call, name) => `Hello, ${name}`);

// This one awaits the network.
hook('size', {args: 's', answer: 't'}, async (call, url) => {
    const response = await call.http.get(url);

    return response.body.length;
});
