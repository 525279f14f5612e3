// Tracks the functions that share a name, and so a row, such as two static functions `init`.
import { frameFile, frameModule, frames, NONE } from './profile.js';

export class Namesakes {
    /** The heaviest frame that was added. */
    frame = NONE;
    #weight = 0;
    #isMixed = false;

    /** @param {number} frame @param {number} weight 0 for the baseline's. */
    add(frame, weight) {
        if (weight && this.#weight && frame !== this.frame) {
            const [file, known] = [frames.file[frame], frames.file[this.frame]];
            this.#isMixed ||=
                frames.module[frame] !== frames.module[this.frame] ||
                (file !== known && file !== NONE && known !== NONE);
        }
        if (weight <= this.#weight && this.frame !== NONE) return;
        this.frame = frame;
        this.#weight = weight;
    }

    /** "lex.c", "libc.so.6", or "lex.c and elsewhere". */
    get home() {
        const home = frameFile(this.frame)?.name ?? frameModule(this.frame)?.name ?? '';
        return this.#isMixed ? `${home} and elsewhere` : home;
    }
}
