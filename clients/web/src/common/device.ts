/** Words in a user agent, by which the dashboard names a device. The first that is found counts. */
const DEVICE_KINDS = ["Quest", "Pico", "iPhone", "iPad", "Android", "Windows", "Mac", "Linux"];

export const deviceKind = () => DEVICE_KINDS.find((kind) => navigator.userAgent.includes(kind));
