// `make lint-page` starts ESLint at the top of the project, where these patterns begin.
import js from '@eslint/js';
import globals from 'globals';

export default [
    { ignores: ['build/'] },
    js.configs.recommended,
    {
        rules: {
            eqeqeq: 'error',
            'max-lines-per-function': ['error', 70],
            'no-shadow': 'error',
            'no-var': 'error',
            'prefer-const': 'error',
        },
    },
    {
        files: ['src/**/*.js'],
        languageOptions: { globals: globals.browser },
        rules: {
            'no-restricted-properties': [
                'error',
                ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
                    property,
                    message: 'The target’s text must never become markup.',
                })),
            ],
        },
    },
    // Tests hand functions to the browser.
    {
        files: ['tests/**/*.{js,mjs,cjs}'],
        languageOptions: { globals: { ...globals.node, ...globals.browser } },
    },
];
