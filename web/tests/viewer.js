// Reading the replay viewer's page.

export const frameOf = async (tab) => Number(await tab.value("#frame"));
