function inner(value) {
    for (let i = 0; i < 1e6; i++)
        value = (value * 31 + i) | 0;
    return value;
}

function outer() {
    let value = 1;
    while (process.cpuUsage().user < 500000)
        value = inner(value);
    return value;
}

outer();
