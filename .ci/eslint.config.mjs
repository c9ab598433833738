// SPDX-License-Identifier: MIT

// .ci/run copies this file beside the packages that it imports.

import js from '@eslint/js';

const readonly = names => Object.fromEntries(names.split(' ').map(name => [name, 'readonly']));

export default [
    js.configs.recommended,
    {
        languageOptions: {
            ecmaVersion: 2022,
            globals: readonly('TextDecoder TextEncoder clearTimeout console setTimeout'),
        },
        rules: {
            'eqeqeq': 'error',
            'no-shadow': 'error',
            'no-var': 'error',
            'prefer-const': 'error',
        },
    },

    // For GJS
    {files: ['**/*.js'], languageOptions: {globals: readonly('log logError print printerr')}},

    // For Node.js
    {files: ['**/*.mjs'], languageOptions: {globals: readonly('Buffer Headers URL process')}},

    // gi-docgen reads it as a script that sets one global.
    {files: ['doc/reference/urlmap.js'], languageOptions: {sourceType: 'script', globals: {baseURLs: 'writable'}}},
];
